# Every table has the two numbers id and n. model.go says what each step should do to them.
# workload.go fills in the comments that are in capitals.
name: faults
connections:
  dw: "@DW@"
  crm: "@CRM@"
  files: "@FILES@"
groups:
  minutely:
    cycle: minute
    schedule: "* * * * *"
    steps:
      - {name: beat, sql: {connection: dw, run: "insert into beats values ('{{cycle}}')"}}
  daily:
    steps:
      # The gate holds all of these. The update also changes a table that no load fills.
      - name: append
        load:
          from: {connection: files, file: "sales_{{date}}.csv"}
          to: {connection: dw, table: sales}
          columns: {id: int, n: int, padding: text}
          totals: [n]
          summary: {by: [n], values: {sales: count(*)}, to: {table: counts}}
      - name: replace
        load:
          from: {connection: files, file: "prices_{{date}}.csv"}
          to: {connection: dw, table: prices}
          columns: {id: int, n: int}
          mode: replace
          #HOLD
      - name: upsert
        #HOST
        load:
          from: {connection: files, file: "accounts_{{date}}.csv"}
          to: {connection: dw, table: accounts}
          columns: {id: int, n: int}
          mode: upsert
          key: [id]
          #HOLD
      # Its own checks pass by themselves, and must leave the publishing to the gate.
      - name: sync
        #HOST
        load:
          from: {connection: files, file: "plans_{{date}}.csv"}
          to: {connection: dw, table: plans}
          columns: {id: int, n: int}
          mode: sync
          key: [id]
          max_deletes: 100%
        checks: [unique: [id]]
      - name: mend
        #HOST
        update:
          to: {connection: dw}
          rules:
            - {table: sales, set: {n: 0 - n}, where: "etl_cycle = '{{cycle}}'"}
            - {table: fees, set: {n: n + 1}}
          undo: update sales set n = abs(n) where etl_cycle = '{{cycle}}'; update fees set n = n - 1
      - name: extract
        needs: []
        load:
          from: {connection: crm, table: orders}
          to: {connection: dw, table: orders}
          key: [id]
          incremental: {column: changed, overlap: 1}
          #HOLD

      # Nothing holds these. On PostgreSQL a new table is filled under another name, through two connections.
      - name: staged
        #HOST
        load:
          from: {connection: crm, table: orders}
          to: {connection: dw, table: "orders_{{date}}"}
      - name: sql
        #HOST
        sql:
          connection: dw
          run: update tally set n = n + 1 where id = 1; update tally set n = n + 1 where id = 2
          undo: update tally set n = n - 1
      - name: update
        update:
          to: {connection: dw, table: balances}
          rules: [{set: {n: n + 1}}, {set: {n: n + 1}, where: id = 1}]
          undo: update balances set n = n - 1; update balances set n = n - 1 where id = 1
      # A script for another program than a shell is kept in a temporary file. Its child holds a pipe open for as long as it lives.
      - name: shell
        #HOST
        shell:
          run: |
            #!/usr/bin/env awk -f
            BEGIN { exit system("exec 9>\"$PIPE\"; sleep 600 >/dev/null 2>&1 & sleep 0.05") }
          env: {PIPE: "@PIPE@"}
          undo: "true"
          reads_tables: false
      - name: events
        needs: []
        load:
          from: {connection: files, file: "events_{{date}}.csv"}
          to: {connection: dw, table: events}
          columns: {id: int, n: int, padding: text}
          totals: [n]
          hold: false
      - name: members
        load:
          from: {connection: files, file: "members_{{date}}.csv"}
          to: {connection: dw, table: members}
          columns: {id: int, n: int}
          mode: sync
          key: [id]
          max_deletes: 100%
      - name: export
        export:
          from: {connection: dw, query: "select id, n from events where etl_cycle = '{{cycle}}' order by id"}
          to: {connection: files, file: "out/events_{{date}}.csv"}

      # The gate holds the hits too.
      - name: match
        match:
          from: {connection: dw, table: events, id: id}
          against: {connection: dw, table: members, id: id}
          on: {from: n, against: id}
          incremental: true
          to: {connection: dw, table: hits}
      - name: gate
        #GATE
        needs: [mend, shell, match]
        audit:
          connection: dw
          table: events
          where: etl_cycle = '{{cycle}}'
          review: always
          checks:
            - unique: [id]
            - {name: sales, table: sales, where: "etl_cycle = '{{cycle}}'", unique: [id]}
            - {name: prices, table: prices, where: n >= 0, unique: [id]}
            - {name: accounts, table: accounts, where: n >= 0, unique: [id]}
            - {name: plans, table: plans, where: n >= 0, unique: [id]}
            - {name: orders, table: orders, where: n >= 0, unique: [id]}
            - {name: hits, table: hits, where: list_id >= 0, unique: [source_id, list_id]}
      # An audit that passes by itself publishes these.
      - name: publish
        load:
          from: {connection: dw, table: events, where: "etl_cycle = '{{cycle}}'"}
          to: {connection: dw, table: published}
        checks: [unique: [id]]
