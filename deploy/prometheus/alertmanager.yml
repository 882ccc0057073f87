# Alerts show on Alertmanager's own page. To be told of them, fill in the two receivers.
route:
  receiver: operators
  group_by: [alertname, job]
  routes:
    # One notification for each event, at once. It fires for an hour, so it is never repeated.
    - matchers: ['alertname="CommunityEvent"']
      receiver: watchers
      group_by: [service, event_id]
      group_wait: 0s
    # Prometheus's count of the same events, for those who send none of the above.
    - matchers: ['alertname="CommunitiesChanged"']
      receiver: nobody

receivers:
  - name: operators
  # Set send_resolved to false here: an event is not a fault that ends.
  - name: watchers
  - name: nobody
