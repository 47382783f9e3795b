"""Crossworld turns VQA items into verified counterfactual image pairs."""
