# For `promtool test rules`: each alert stays quiet while all is well, and then fires.
rule_files: [../../schema/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="adtarget"}', values: 1x600 0x120}
      - {series: adtarget_store_up, values: 1x600 0x120}
      - {series: adtarget_waiting_events, values: 100x600 30000x120}
      - {series: adtarget_waiting_events_limit, values: 100000x720}
      - {series: 'adtarget_request_seconds_count{status="200"}', values: 0+1000x720}
      - {series: 'adtarget_request_seconds_count{status="503"}', values: 0x600 0+50x120}
      - {series: adtarget_slots_total, values: 0+1000x720}
      - {series: adtarget_filled_slots_total, values: 0+900x600 540100+100x120}
      # It passes midnight at minute 300.
      - {series: adtarget_spend_today, values: 50+1x299 0+1x300 300x120}
      - {series: 'adtarget_campaign_pace_ratio{campaign="launch", limit="goal"}', values: 0.97x600 0.8x120}
      - {series: adtarget_snapshot_age_seconds, values: 133000+60x720}
      - {series: adtarget_build_failed, values: 0x600 1x120}
    promql_expr_test:
      - {expr: "count(count_over_time(ALERTS[10h]))", eval_time: 600m, exp_samples: []}
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 720m
        exp_samples: [{labels: "{}", value: 9}]
