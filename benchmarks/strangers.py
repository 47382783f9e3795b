"""Made-up fingerprints of any number of unrelated photos, which cluster as those of some real photos do.

A stranger's embedding is the middle of a few similar real photos, plus noise of the kind by which real photos differ
from such a middle. Its hashes are made in the same way from real thumbnails. It has a real photo's parts and keypoints.
"""

import numpy as np
from scipy.fft import dctn

from crossworld.filters.leakage.matcher import Fingerprint, Photos
from crossworld.filters.leakage.matcher.looks import Viewer
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.system.parallel import batches

_TOPIC = 4  # similar photos, of which a stranger takes after two
_NOISE = 0.5, 1.1  # the least and the most; two strangers are then as similar as two real photos


class LendingStore(Store):
    """Gives a stranger the keypoints of a real photo, as copies of them would fill a disk."""

    def __init__(self, root):
        super().__init__(root)
        self.lenders = {}  # by a stranger's digest, the real photo's

    def find(self, kind, shape, key):
        if kind == "details":
            version, digest, place = key
            key = version, self.lenders.get(digest, digest), place
        return super().find(kind, shape, key)


class Strangers:
    def __init__(self, real: Photos, lenders: list[str], store: LendingStore):
        """They take after the `real` photos, and borrow from the `lenders` among those."""
        self.real, self.store = real, store
        self.lenders = [one for one in lenders if not any(row.view.is_drawing for row in _views(real.prints[one]))]
        index, viewer = real.index, Viewer(real, store)
        upright = index.upright[: index.wholes]
        self.topics = np.argsort(-upright @ upright.T)[:, :_TOPIC]
        self.vectors = np.hstack([upright, index.turned])
        self.deviations = self.vectors - self.vectors[self.topics[:, 1:]].mean(axis=1)
        thumbnails = [viewer.details(row).grey for row in range(len(real.rows))][: index.wholes]
        self.waves = np.array([dctn(one.astype(float), norm="forward")[:8, :8] for one in thumbnails])

    def make(self, count):
        """So many fingerprints, by their digests. Fewer are the first of more."""
        chance, prints = np.random.default_rng(0), {}
        for numbers in batches(range(count), 1000):
            lenders = [self.lenders[number % len(self.lenders)] for number in numbers]
            sizes = [len(_views(self.real.prints[lender])) for lender in lenders]
            made = zip(self._vectors(sizes, chance), self._hashes(sum(sizes), chance), strict=True)
            for number, lender in zip(numbers, lenders, strict=True):
                rows = []
                for like in _views(self.real.prints[lender]):
                    vectors, hashes = next(made)
                    forms = vectors[:1] if like.view.is_part else vectors  # a whole is also embedded turned
                    rows.append(Fingerprint(hashes=hashes, vectors=forms.tobytes(), view=like.view))
                digest = files.key_of("stranger", number)
                prints[digest] = rows[0].model_copy(update={"parts": tuple(rows[1:])})
                self.store.lenders[digest] = lender
        return prints

    def _vectors(self, sizes, chance):
        """Both forms of each view, for photos with so many views. The views of one photo share their middle."""
        topics = chance.permuted(chance.choice(self.topics, len(sizes)), axis=1)
        middles = np.repeat(self.vectors[topics[:, :2]].mean(axis=1), sizes, axis=0)
        weights = chance.standard_normal((len(middles), len(self.deviations)), np.float32)
        noise = weights @ self.deviations / len(self.deviations) ** 0.5
        vectors = (middles + chance.uniform(*_NOISE, (len(noise), 1)) * noise).reshape(len(middles), 2, -1)
        return (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.float16)

    def _hashes(self, count, chance):
        """As pHash makes them from a picture's longest waves. A mirror flips every other sign; a turn transposes."""
        waves = chance.choice(self.waves, count) + chance.normal(size=(count, 8, 8)) * self.waves.std(axis=0)
        waves[:, 0, 0] = np.inf  # the mean brightness
        signs, forms = np.array([1, -1] * 4), []
        for form in (waves, waves * signs):
            for _ in range(4):
                flat = form.reshape(count, 64)
                forms.append(np.packbits(flat > np.median(flat, axis=1, keepdims=True), axis=1).view(">u8"))
                form = (form * signs).swapaxes(1, 2)
        return np.hstack(forms).tolist()


def _views(whole):
    return whole, *whole.parts
