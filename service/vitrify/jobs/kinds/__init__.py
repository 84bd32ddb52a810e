"""A file for each kind of job. The file's name is the kind's name, and it defines `KIND`:

    def run(context: JobContext, request: TrainRequest) -> None:
        table = context.file("table")  # as given to `submit` in `files`
        model = context.run(fit, table, request, context.report)  # in a background process
        context.finish(lambda connection: {"version": add(connection, model)}, catalogue=True)

    KIND = Kind(TrainRequest, run)

`run` has a thread of the service, so it leaves all heavy work to `context.run`, or to
`context.map` for several cores. What they call travels by pickle, and should live in a module that
imports no SQL. `context.report(done, total, stage)` works in the thread and in the workers alike.

`run` may be cut off at any moment and started again, so it writes only in `context.finish`, whose
transaction also ends the job and holds only for the job's current owner. Cancelling kills the
workers, and the context's methods then raise `JobStoppedError`. A `VitrifyError` fails the job with
its message. An `UnavailableError`, such as a dead worker, gives it up to three attempts.

A route calls `vitrify.jobs.queue.submit` and replies with `vitrify.api.context.accepted`. A command
calls `vitrify.cli.progress.run_with_bar`, which needs no server.
"""
