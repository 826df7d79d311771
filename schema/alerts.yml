# Prometheus alert rules for adtarget. docs/monitoring.md says how to load them.
groups:
  - name: adtarget
    rules:
      - alert: AdtargetDown
        expr: up{job="adtarget"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: AdtargetStoreAway
        expr: adtarget_store_up == 0
        for: 15s
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the store."
          description: Ads are untargeted, those with budgets are held back, and posted events get 503.

      - alert: AdtargetBacklog
        expr: adtarget_waiting_events / adtarget_waiting_events_limit > 0.25
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Events are piling up on the disk of {{ $labels.instance }}."
          description: Pixels are lost from half of the limit on, and clicks at the limit.

      - alert: AdtargetErrors
        expr: >
          sum(rate(adtarget_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(adtarget_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."

      # Against the day before, since what is usual differs from site to site.
      - alert: AdtargetFillDropped
        expr: >
          sum(rate(adtarget_filled_slots_total[15m])) / sum(rate(adtarget_slots_total[15m]))
          < 0.5 * sum(rate(adtarget_filled_slots_total[1d])) / sum(rate(adtarget_slots_total[1d]))
          and sum(increase(adtarget_slots_total[15m])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of slots get an ad, under half the usual."

      # The gauge returns to 0 at midnight, which `increase` takes for a counter's restart.
      - alert: AdtargetSpendStopped
        expr: >
          max(increase(adtarget_spend_today[1h])) == 0
          and max(increase(adtarget_spend_today[1d])) > 0
          and sum(increase(adtarget_filled_slots_total[1h])) > 5000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Ads are being served, and nothing has been charged for an hour.

      - alert: AdtargetCampaignBehind
        expr: max by (campaign, limit) (adtarget_campaign_pace_ratio) < 0.9
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.campaign }} is at {{ $value | humanizePercentage }} of its pacing line."
          description: "Its page in the console, or `adtarget report losses`, says why."

      - alert: AdtargetSnapshotOld
        expr: adtarget_snapshot_age_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The snapshot on {{ $labels.instance }} is {{ $value | humanizeDuration }} old."

      - alert: AdtargetBuildFailed
        expr: max(adtarget_build_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: The last build failed. Read its log, and run `adtarget build` again.
