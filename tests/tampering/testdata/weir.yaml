name: books
connections:
  dw: ${env:DW}
groups:
  daily:
    cycle: day
    steps:
      # It comes first, as it cannot be rerun.
      - name: append_unstamped
        load:
          from: &file {file: "in/{{cycle}}.csv"}
          to: {connection: dw, table: plain_appended}
          columns: &few {id: int, region: text}
      - name: append
        load:
          from: *file
          to: {connection: dw, table: appended}
          columns: &columns
            id: int
            day: date
            region: text
            amount: decimal(12,2)
            rate: float
            paid: bool
            seen: timestamptz
            proof: bytes
          summary: {by: [region], values: {total: sum(amount)}, to: {table: summed}}
      - name: mend
        update:
          to: {connection: dw, table: appended, where: "etl_cycle = '{{cycle}}'"}
          rules: [{set: {region: upper(region)}}]
      - name: review
        audit: {connection: dw, table: appended, where: "day = '{{cycle}}'", checks: [{not_null: [id]}]}
      - name: replace
        load: {from: *file, to: {connection: dw, table: replaced}, columns: *columns, mode: replace}
      - name: replace_day
        load:
          from: *file
          to: {connection: dw, table: replaced_by_day, where: "day = '{{cycle}}'"}
          columns: *columns
          mode: replace
        checks: [{unique: [id]}]
      - name: upsert
        load: {from: *file, to: {connection: dw, table: upserted}, columns: *columns, mode: upsert, key: [id]}
      - name: sync
        load:
          from: *file
          to: {connection: dw, table: synced}
          columns: *columns
          mode: sync
          key: [id]
          max_deletes: 100%
      - name: upsert_unstamped
        load: {from: *file, to: {connection: dw, table: plain_upserted}, columns: *few, mode: upsert, key: [id]}
      - name: screen
        match:
          from: {connection: dw, table: replaced, id: id, fields: [amount]}
          against: {connection: dw, table: regions, id: id}
          on: [region]
          to: {connection: dw, table: hits}
      - name: mart
        sql:
          connection: dw
          run: |
            delete from mart where day = '{{cycle}}';
            insert into mart (id, day, amount) select id, day, amount from appended where day = '{{cycle}}'
      - name: mart_review
        audit: {connection: dw, table: mart, where: "day = '{{cycle}}'", checks: [{not_null: [id]}]}
