"""Which roles may call which route. A route that is not listed is for admins alone."""

from typing import get_args

from vitrify.store.caller import Role

EVERYONE: tuple[Role, ...] = get_args(Role)
READERS: tuple[Role, ...] = ("read_only", "scientist", "admin")
FORMULATORS: tuple[Role, ...] = ("control_system", "scientist", "admin")
SCIENTISTS: tuple[Role, ...] = ("scientist", "admin")
ADMINS: tuple[Role, ...] = ("admin",)

# Open a route to a control system only if its figures come through `Service.source`, which
# withholds simulated ones. Lists and the results of jobs do not.
PERMISSIONS: dict[str, tuple[Role, ...]] = {
    "POST /v1/optimize": FORMULATORS,
    "POST /v1/feeds/read": FORMULATORS,
    "POST /v1/verify": FORMULATORS,
    "POST /v1/predict": EVERYONE,
    "GET /v1/verifications/{id}": EVERYONE,
    "GET /v1/overview": READERS,
    "GET /v1/formulations": READERS,
    "GET /v1/formulations/{id}": EVERYONE,
    "GET /v1/formulations/{id}/steps": EVERYONE,
    "GET /v1/formulations/{id}/explanation": EVERYONE,
    "POST /v1/formulations/{id}/corrections": FORMULATORS,
    "POST /v1/formulations/{id}/replay": FORMULATORS,
    "POST /v1/formulations/{id}/flexibility": FORMULATORS,
    "POST /v1/formulations/{id}/monte-carlo": FORMULATORS,
    # Planning
    "POST /v1/trade-offs": SCIENTISTS,
    "POST /v1/searches": SCIENTISTS,
    "POST /v1/files/inspect": READERS,
    "POST /v1/batches": SCIENTISTS,
    "GET /v1/batches": READERS,
    "GET /v1/batches/{id}": READERS,
    "GET /v1/batches/{id}/results": READERS,
    "POST /v1/batches/{id}/cancel": SCIENTISTS,
    "GET /v1/jobs": READERS,
    "GET /v1/jobs/{id}": READERS,
    "POST /v1/jobs/{id}/cancel": SCIENTISTS,
    # Learning
    "POST /v1/measurements": FORMULATORS,
    "GET /v1/measurements": READERS,
    "GET /v1/measurements/{id}": READERS,
    "POST /v1/measurements/{id}/corrections": SCIENTISTS,
    "POST /v1/measurements/reviews": SCIENTISTS,
    "GET /v1/drift": EVERYONE,
    "POST /v1/retrainings": SCIENTISTS,
    "GET /v1/retrainings/{id}": READERS,
    "POST /v1/experiments": SCIENTISTS,
    "GET /v1/experiments/{id}": READERS,
    "POST /v1/comparisons": SCIENTISTS,
    "GET /v1/comparisons/{id}": READERS,
    "GET /v1/comparisons/{id}/plots/{plot}.png": READERS,
    # The registry
    "POST /v1/datasets": SCIENTISTS,
    "GET /v1/datasets": READERS,
    "GET /v1/datasets/{name}": READERS,
    "GET /v1/datasets/{name}/versions/{version}": READERS,
    "GET /v1/datasets/{name}/versions/{version}/file": READERS,
    "POST /v1/trainings": SCIENTISTS,
    "POST /v1/published-models": SCIENTISTS,
    "GET /v1/models": READERS,
    "GET /v1/models/{name}": READERS,
    "GET /v1/models/{name}/history": READERS,
    "POST /v1/models/{name}/versions": SCIENTISTS,
    "GET /v1/models/{name}/versions/{version}": READERS,
    "GET /v1/models/{name}/versions/{version}/file": READERS,
    "GET /v1/models/{name}/versions/{version}/objections": READERS,
    "POST /v1/models/{name}/promote": SCIENTISTS,  # an override takes an admin
    "POST /v1/models/{name}/rollback": SCIENTISTS,
    "POST /v1/plants": ADMINS,
    "GET /v1/plants": EVERYONE,
    "GET /v1/plants/{name}": EVERYONE,
    "GET /v1/plants/{name}/versions/{version}": EVERYONE,
    "POST /v1/plants/{name}/default": ADMINS,
    "POST /v1/plants/{name}/retire": ADMINS,
    # Access
    "GET /v1/keys/me": EVERYONE,
    "POST /v1/keys": ADMINS,
    "GET /v1/keys": ADMINS,
    "PATCH /v1/keys/{name}": ADMINS,
    "POST /v1/keys/{name}/revoke": ADMINS,
    "GET /v1/audit": ADMINS,
}


def roles_for(method: str, path: str) -> tuple[Role, ...]:
    return PERMISSIONS.get(f"{method} {path}", ADMINS)
