name: stored
connections: {dw: "postgres://db/dw", billing: "mysql://db/billing", inbox: "file:in", out: "s3://bucket/out"}
alerts: {webhook: "https://example.com/hook"}
checks:
  large: {params: {floor: {type: int, default: 5}}, rows: "select 1 from calls where charge > {{params.floor}}"}
  filled: {not_null: id}
tasks:
  bare: {shell: echo a && echo b}
  rollup:
    owner: finance
    params: {region: text}
    sql: {connection: dw, run: "insert into days select {{params.region}}", undo: delete from days, transaction: false}
groups:
  daily:
    steps:
      - name: fetch
        transfer: {from: {connection: inbox, file: "*.csv", wait: 1h, ready: .ok}, to: landed, backup: {connection: out}}
      - name: land
        load:
          from: {file: "landed/calls_{{date}}.csv", nulls: [NULL], control: {trailer: true}}
          to: {connection: dw, table: calls, partition: etl_cycle}
          columns:
            id: int
            charge: {type: "decimal(12,2)", default: 0, map: {free: 0, none: null}}
            region: {type: text, lookup: {table: regions, key: code, value: name}}
          filter: id > 0
          summary: {by: [region], values: {total: sum(charge)}, to: totals}
          keep: 13 months
        checks: [unique: id]
      - name: accounts
        load:
          from: {connection: billing, table: accounts}
          to: {connection: dw, table: accounts}
          key: id
          incremental: updated_at
      - name: mend
        update: {to: {connection: dw, table: accounts}, rules: [{set: {name: trim(name), note: null}}], repeatable: true}
      - name: review
        audit:
          connection: dw
          table: accounts
          approvers: user:cfo
          reports: [{name: mix, rows: region}]
          checks:
            - check: filled
            - {check: large, with: {floor: 7}}
            - accepted_values: {column: plan, values: [0551, pro]}
            - relationships: {column: region, to: regions, field: code}
            - codes: {column: region, to: regions, field: code}
            - range: {column: age, min: 0}
            - row_count: {max: 10}
            - metric: {value: {n: count(*), sum: sum(age)}, by: region, change: {within: 5%}}
            - metric: {value: select count(*) from accounts}
            - reconcile: {left: {sql: select 1}, right: {connection: billing, sql: select 1}}
            - call: {function: is_sound, args: [a, null]}
            - shell: {run: "true", reads_tables: false}
      - name: screen
        match:
          from: {connection: dw, table: accounts, id: id}
          against: {connection: billing, table: barred, id: id}
          on: [{from: phone, normalise: trim(value)}]
          to: {connection: dw, table: hits}
      - {name: rollup, task: rollup, for_each: {region: [north, south]}}
      - {name: none, task: rollup, for_each: {connection: dw, query: select code as region from regions}}
      - {name: close, call: {connection: dw, procedure: close_day, args: "{{cycle}}"}}
      - name: send
        export:
          from: {connection: dw, table: days}
          to: {connection: out, file: "days_{{part}}.csv", split: {rows: 10}}
          columns: [day, total]
      - {name: tell, notify: "Done: <{{run}}>"}
