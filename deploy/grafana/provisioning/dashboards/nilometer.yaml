apiVersion: 1
providers:
  - name: Nilometer
    folder: Nilometer
    type: file
    allowUiUpdates: false
    updateIntervalSeconds: 60
    options:
      path: /var/lib/grafana/dashboards/nilometer
