"""Reading the audit log."""

from vitrify.store import audit
from vitrify.store.audit import AuditPage, AuditSearch
from vitrify.usecases.service import Service


def list_changes(service: Service, search: AuditSearch) -> AuditPage:
    with service.database.read() as connection:
        return audit.page(connection, search)
