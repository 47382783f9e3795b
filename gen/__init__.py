"""Making world B: options, planners, editors and compose."""
