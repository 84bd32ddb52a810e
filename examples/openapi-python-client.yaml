# Settings for openapi-python-client: see docs/api.md.
project_name_override: vitrify-client
literal_enums: true
# It knows neither type, and would leave out plots and plant files.
content_type_overrides:
  image/png: application/octet-stream
  application/yaml: application/octet-stream
