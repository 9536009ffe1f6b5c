# For `promtool test rules`. Each daemon is named for what is wrong with it.
rule_files: [prometheus-alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'trimtab_in_charge{instance="sound"}', values: 1+0x480}
      - {series: 'trimtab_ticks_total{instance="sound"}', values: 0+60x400 0+60x79}
      - {series: 'trimtab_cluster_reachable{instance="sound"}', values: 1+0x476 0+0x3}
      - {series: 'trimtab_alarm{instance="sound"}', values: 0+0x476 1+0x3}
      - {series: 'trimtab_failed_launches_total{instance="sound"}', values: 0+1x480}
      - {series: 'trimtab_hosts_launched_total{instance="sound"}', values: 0+1x480}
      - {series: 'trimtab_cost_per_hour{instance="sound"}', values: 10+0x400 19+0x79}
      - {series: 'trimtab_cost_per_hour{instance="first use"}', values: 0+0x400 19+0x79}
      - {series: 'trimtab_unpriced_seconds_total{instance="sound",NodeType="cpu"}', values: 0+0x480}
      - {series: 'trimtab_time_in_plugin_seconds_sum{instance="sound",kind="scorer",plugin="cost"}', values: 0+1x480}
      - {series: 'trimtab_time_in_plugin_seconds_sum{instance="sound",kind="cluster",plugin="ray"}', values: 0+50x480}
      - {series: 'process_resident_memory_bytes{instance="sound"}', values: 200000000+0x480}
      - {series: 'process_resident_memory_bytes{instance="another program"}', values: 9000000000+0x480}

      - {series: 'trimtab_in_charge{instance="down"}', values: 1+0x400 stale}
      - {series: 'trimtab_ticks_total{instance="stuck"}', values: 0+60x400 24000+0x79}
      - {series: 'trimtab_cluster_reachable{instance="cut off"}', values: 0+0x480}
      - {series: 'trimtab_alarm{instance="cut off"}', values: 1+0x480}
      - {series: 'trimtab_cluster_reachable{instance="alarmed"}', values: 1+0x480}
      - {series: 'trimtab_alarm{instance="alarmed"}', values: 1+0x480}
      - {series: 'trimtab_failed_launches_total{instance="sold out"}', values: 0+1x480}
      - {series: 'trimtab_hosts_launched_total{instance="sold out"}', values: 5+0x480}
      - {series: 'trimtab_cost_per_hour{instance="dear"}', values: 10+0x400 25+0x79}
      - {series: 'trimtab_unpriced_seconds_total{instance="unpriced",NodeType="gpu"}', values: 0+60x480}
      - {series: 'trimtab_time_in_plugin_seconds_sum{instance="slow",kind="scorer",plugin="python"}', values: 0+40x480}
      - {series: 'trimtab_in_charge{instance="large"}', values: 1+0x480}
      - {series: 'process_resident_memory_bytes{instance="large"}', values: 2000000000+0x480}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 8h
        exp_samples:
          - {labels: '{alertname="TrimtabDown",instance="down"}', value: 1}
          - {labels: '{alertname="TrimtabLoopStuck",instance="stuck"}', value: 1}
          - {labels: '{alertname="TrimtabClusterUnreachable",instance="cut off"}', value: 1}
          - {labels: '{alertname="TrimtabAlarm",instance="alarmed"}', value: 1}
          - {labels: '{alertname="TrimtabLaunchesFailing",instance="sold out"}', value: 1}
          - {labels: '{alertname="TrimtabSpendingHigh",instance="dear"}', value: 1}
          - {labels: '{alertname="TrimtabUnpricedWorkers",instance="unpriced"}', value: 1}
          - {labels: '{alertname="TrimtabPluginSlow",instance="slow"}', value: 1}
          - {labels: '{alertname="TrimtabMemoryHigh",instance="large"}', value: 1}
    alert_rule_test:
      - alertname: TrimtabPluginSlow
        eval_time: 8h
        exp_alerts:
          - exp_labels: {instance: slow, kind: scorer, plugin: python, severity: warning}
            exp_annotations: {summary: The scorer plugin python is busy for over a quarter of the time.}
