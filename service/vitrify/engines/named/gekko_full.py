"""Engine `gekko-full`: as `gekko`, with every surrogate written out."""

from functools import partial

from vitrify.engines.named import gekko

ENGINE = gekko.ENGINE._replace(answer=partial(gekko.answer, whole=True), chunk_rows=2)
