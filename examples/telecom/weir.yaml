name: telecom
timezone: Asia/Shanghai
connections:
  inbox: file:in
  dw: sqlite:warehouse.db
include: [groups/*.yaml]

tasks:
  # Fails unless the table PREFIX_NAME accounts for every call and every fen in the model, region by region.
  balance:
    params: {prefix: text, name: text}
    audit:
      connection: dw
      table: "{{params.prefix}}_{{params.name}}"
      where: day = '{{cycle}}'
      checks:
        - name: agrees_with_model
          severity: error
          reconcile:
            by: [region]
            left:
              sql: |
                select region, sum(calls) as calls, sum(charge_fen) as fen
                from {{params.prefix}}_{{params.name}} where day = '{{cycle}}' group by region
            right:
              sql: |
                select region, count(*) as calls, sum(charge_fen) as fen
                from dw_calls where day = '{{cycle}}' group by region
