"""Asking for a retraining."""

from dataclasses import replace
from functools import partial

from vitrify.jobs.queue import Order
from vitrify.usecases.retraining import RETRAINING, Retraining, checked, note_request
from vitrify.usecases.service import Service


def retraining_order(service: Service, request: Retraining) -> Order:
    request, model = checked(service, request)
    order = Order(RETRAINING, request)
    return replace(order, prepare=partial(note_request, job_id=order.id, model=model))
