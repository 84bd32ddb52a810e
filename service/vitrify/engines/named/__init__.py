"""A file for each engine that a request can name. It defines `ENGINE`, a `catalogue.Engine`.

To add an engine, add its file here and its name to `formulation.request.EngineName`. Its `answer`
puts its proposals through `checked.check`, and words them with `outcomes.outcomes_of`.
"""
