groups:
  monthly:
    cycle: month
    schedule: {cron: "0 6 1 * *", from: 2026-12-01}
    needs: [daily] # every day of the month that the daily schedule produces
    tags: {business: finance}
    steps:
      - name: statement
        layer: mart
        for_each: &regions {region: [Hefei, Bengbu, Wuhu, Huainan]}
        load:
          from:
            connection: dw
            query: |
              select region, plan, sum(calls) as calls, sum(charge_fen) as charge_fen from mart_revenue
              where region = {{params.region}} and day >= '{{begin}}' and day < '{{end}}' group by region, plan
          to: {connection: dw, table: mart_statements}
          totals: [calls, charge_fen]
          columns: {region: text, plan: text, calls: int, charge_fen: int}
      # The four gates cover one table, so Weir adds statement_gate.publish, which publishes once all have passed.
      - name: statement_gate
        layer: mart
        for_each: *regions
        tags: {region: "{{params.region}}"}
        audit:
          connection: dw
          table: mart_statements
          where: etl_cycle = '{{cycle}}' and region = {{params.region}}
          checks:
            - name: agrees_with_model
              severity: error
              reconcile:
                left:
                  sql: select sum(charge_fen) as fen from mart_statements where etl_cycle = '{{cycle}}' and region = {{params.region}}
                right:
                  sql: select sum(charge_fen) as fen from dw_calls where day >= '{{begin}}' and day < '{{end}}' and region = {{params.region}}
