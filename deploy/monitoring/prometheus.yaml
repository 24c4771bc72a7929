global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: gistline-stream
    static_configs: [{targets: ["stream:9464"]}]
  - job_name: gistline-refit
    static_configs: [{targets: ["refit:9465"]}]
  - job_name: gistline-triton
    static_configs: [{targets: ["triton:8002"]}]
