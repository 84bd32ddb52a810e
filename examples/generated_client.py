"""Using the client that openapi-python-client generates; docs/api.md says how to make it.

    python examples/generated_client.py URL FEEDS.csv

It reads its key from `VITRIFY_KEY`. The feeds are in mol/L.
"""

import os
import sys
import time
from pathlib import Path

from vitrify_client import AuthenticatedClient
from vitrify_client.api.batches import create_batch, get_batch, get_batch_results
from vitrify_client.api.formulations import optimize
from vitrify_client.models import (
    BatchUpload,
    Feed,
    FeedComposition,
    InputProblem,
    NoFeasibleRecipe,
    OptimizeRequest,
    StoredRecipe,
)
from vitrify_client.types import File

url, table = sys.argv[1], Path(sys.argv[2])
client = AuthenticatedClient(url, token=os.environ["VITRIFY_KEY"], timeout=45)

analysis = {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307}
feed = Feed(unit="mol/L", volume_l=1000, composition=FeedComposition.from_dict(analysis))
for least in (0.2, 0.6, -1):
    match optimize.sync(client=client, body=OptimizeRequest(feed=feed, min_waste_loading=least)):
        case StoredRecipe() as recipe:
            print(f"recipe: {recipe.waste_loading:.1%} waste, {len(recipe.additions)} chemicals")
        case NoFeasibleRecipe() as refusal:
            print("no recipe:", ", ".join(refusal.conflict))
        case InputProblem() as problem:
            print("wrong input:", problem.field)
        case other:
            sys.exit(str(other))

with table.open("rb") as content:
    upload = BatchUpload(file=File(content, table.name), unit="mol/L")
    batch = create_batch.sync(client=client, body=upload)
while batch.state in ("queued", "running"):
    time.sleep(0.5)
    batch = get_batch.sync(batch.id, client=client)
page = get_batch_results.sync(batch.id, client=client)
print(f"batch: {batch.state},", ", ".join(row["status"] for row in page.results))
