groups:
  daily:
    cycle: day
    schedule: {cron: "30 2 * * *", from: 2026-11-29} # so the first day that it loads is the 28th
    tags: {business: billing}
    steps:
      # Source: the billing system's own tables, which here hold what generate.sh made up.
      - name: billing
        layer: source
        for_each: {table: [regions, subscribers, calls]}
        load:
          from: {connection: inbox, file: "{{params.table}}_{{date}}.csv"}
          to: {connection: dw, table: "billing_{{params.table}}"}
      # Each is exported with a manifest of its rows, totals, size and checksum.
      - name: export_lists
        layer: source
        needs: [billing.regions, billing.subscribers]
        for_each: {table: [regions, subscribers]}
        export:
          from: {connection: dw, table: "billing_{{params.table}}", where: "etl_cycle = '{{cycle}}'"}
          to:
            connection: inbox
            file: "sent/{{params.table}}_{{date}}.csv"
            manifest: "sent/{{params.table}}_{{date}}.csv.json"
      - name: export_calls
        layer: source
        needs: [billing.calls]
        export:
          from: {connection: dw, table: billing_calls, where: "etl_cycle = '{{cycle}}'"}
          to: {connection: inbox, file: "sent/calls_{{date}}.csv", manifest: "sent/calls_{{date}}.csv.json"}
          totals: [Charge]
          columns: {Call ID: int, Subscriber: int, Region: text, Kind: text, Started: text, Seconds: int, Charge: "decimal(10,2)"}
      # A manifest marks its file as complete, and travels with it.
      - name: fetch
        layer: source
        needs: [export_lists, export_calls]
        transfer:
          from: {connection: inbox, file: "sent/*_{{date}}.csv", ready: .json}
          to: {connection: inbox, folder: received}

      # Interface: those files, typed and otherwise as they came. Each must agree with its manifest.
      - name: land_regions
        layer: interface
        needs: [fetch]
        load:
          from: {connection: inbox, file: "received/regions_{{date}}.csv", control: {file: "received/*.json"}}
          to: {connection: dw, table: if_regions}
          columns:
            region: {type: text, required: true}
            name: {type: text, required: true}
      - name: land_subscribers
        layer: interface
        needs: [fetch]
        load:
          from: {connection: inbox, file: "received/subscribers_{{date}}.csv", control: {file: "received/*.json"}}
          to: {connection: dw, table: if_subscribers}
          columns:
            subscriber_id: {type: int, required: true}
            region: text
            plan: text
            status: text
            joined_on: date
      - name: land_calls
        layer: interface
        needs: [fetch]
        load:
          from: {connection: inbox, file: "received/calls_{{date}}.csv", control: {file: "received/*.json"}}
          to: {connection: dw, table: if_calls}
          totals: [charge]
          columns:
            call_id: {type: int, from: Call ID, required: true}
            subscriber_id: {type: int, from: Subscriber}
            region: text
            kind: text
            started: timestamp
            seconds: int
            charge: decimal(10,2)
      - name: interface_gate
        layer: interface
        needs: [land_calls, land_subscribers, land_regions]
        audit:
          connection: dw
          table: if_calls
          where: etl_cycle = '{{cycle}}'
          checks:
            - name: every_region_reports
              message: A region has sent no calls.
              rows: |
                select region, name from if_regions
                where etl_cycle = '{{cycle}}' and not exists
                  (select 1 from if_calls where etl_cycle = '{{cycle}}' and region = if_regions.region)
            - not_null: [subscriber_id, region, started, charge]
            - unique: [call_id]
              severity: error
            - accepted_values: {column: kind, values: [local, national, international]}
            - relationships: {column: subscriber_id, to: if_subscribers, field: subscriber_id}
            - row_count: {min: 4000}
              severity: warn

      # The layers above are a SELECT each. They run in the order of the tables that they read, once those have passed.
      - name: build
        models:
          connection: dw
          files: models/**/*.sql
          settings:
            "dw_*": {layer: model}
            dw_subscribers:
              checks: [{unique: [subscriber_id], severity: error}]
            dw_calls:
              description: One row a call, with its region by name and its charge in fen.
              checks:
                - range: {column: seconds, min: 1, max: 86400}
                - range: {column: charge_fen, min: 0}
            dw_usage:
              layer: fact
              checks:
                - name: agrees_with_model
                  severity: error
                  reconcile:
                    by: [region]
                    left: {sql: "select region, sum(calls), sum(charge_fen) from dw_usage where day = '{{cycle}}' group by region"}
                    right: &calls {sql: "select region, count(*), sum(charge_fen) from dw_calls where day = '{{cycle}}' group by region"}
            mart_revenue:
              layer: mart
              totals: [calls, charge_fen]
              checks:
                - name: agrees_with_model
                  severity: error
                  reconcile:
                    by: [region]
                    left: {sql: "select region, sum(calls), sum(charge_fen) from mart_revenue where day = '{{cycle}}' group by region"}
                    right: *calls
            mart_customers: {layer: mart, totals: [subscribers]}
            cube_revenue: {layer: cube}
      # An audit of its own can have reports. It holds the model's rows as the model's checks would.
      - name: customers_gate
        layer: mart
        needs: [build.mart_customers]
        tags: {business: customers}
        audit:
          connection: dw
          table: mart_customers
          where: etl_cycle = '{{cycle}}'
          checks:
            # One region's fall is too small a part of the total to fail the first check.
            - name: active_in_total
              where: etl_cycle = '{{cycle}}' and status = 'active'
              metric: {value: sum(subscribers), change: {vs: previous, within: 5%}}
            - name: active_by_region
              where: etl_cycle = '{{cycle}}' and status = 'active'
              metric: {value: sum(subscribers), by: [region], change: {vs: previous, within: 5%}}
          reports:
            - {name: region_by_status, rows: [region], columns: status, value: sum(subscribers)}
