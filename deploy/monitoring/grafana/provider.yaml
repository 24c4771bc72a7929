apiVersion: 1
providers:
  - {name: gistline, type: file, options: {path: /etc/grafana/dashboards}}
