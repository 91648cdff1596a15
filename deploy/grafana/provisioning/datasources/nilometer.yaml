apiVersion: 1
datasources:
  - name: Nilometer
    # The dashboards and alert rules find the data source by this uid.
    uid: nilometer
    type: influxdb
    access: proxy
    url: http://127.0.0.1:8086
    jsonData:
      # Nilometer's output_database, or else its database.
      dbName: water
      httpMode: POST
      # InfluxDB 2 and 3:
      # httpHeaderName1: Authorization
    # InfluxDB 2 and 3, with a token that may only read:
    # secureJsonData:
    #   httpHeaderValue1: Token $INFLUXDB_TOKEN
    # InfluxDB 1.x, with a user who may only read:
    # user: grafana
    # secureJsonData:
    #   password: $INFLUXDB_PASSWORD
