apiVersion: 1
providers:
  - name: Vitrify
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
