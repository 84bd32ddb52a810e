"""A stored verification, as its user sees it."""

from datetime import datetime
from typing import Any

import orjson

from vitrify.analysis.verification import Verdict
from vitrify.formulation.rule_values import describe_rules
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.store import steps
from vitrify.store.outcomes import Purpose
from vitrify.usecases.service import Service


class Verification(Verdict):
    """A batch as it was really made."""

    id: str
    """Its id under `/v1/verifications`."""
    created_at: datetime
    created_by: str | None
    """The name of the key that asked; null for the command line."""
    purpose: Purpose
    plant: str
    plant_version: int
    request: dict[str, Any]
    """What was judged, with all that it took from its batch, and without the defaults."""
    alarms: list[AlarmNotice]
    """The drift alarms that had widened the models' intervals."""


def get_verification(service: Service, verification_id: str) -> Verification:
    with service.database.read() as connection:
        row = steps.get_verification(connection, verification_id)
    return describe_verification(service, row)


def describe_verification(service: Service, row: steps.VerificationRow) -> Verification:
    source, verdict = service.source(row.model_set_id), orjson.loads(row.verdict)
    site = service.site(row.model_set_id)
    (verdict["rules"],) = describe_rules(site, site.columns.vector(verdict["glass"])[None])
    return Verification(
        id=row.id,
        created_at=row.created_at,
        created_by=row.created_by,
        purpose=row.purpose,
        plant=source.plant_name,
        plant_version=source.plant_version,
        request=orjson.loads(row.request),
        alarms=list(source.alarms),
        **verdict,
    )
