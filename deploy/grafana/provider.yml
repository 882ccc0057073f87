apiVersion: 1
providers:
  - name: eddyline
    type: file
    options:
      path: /etc/grafana/dashboards
