name: watchlist
connections:
  shop: ${env:SHOP_URL} # MySQL or MariaDB
  dw: ${env:DW_URL} # PostgreSQL
groups:
  screening:
    cycle: 5 minutes
    schedule: {cron: "*/5 * * * *"}
    # The next cycle takes up whatever a skipped one would have done.
    overlap: skip
    steps:
      - name: copy
        layer: interface
        load:
          from: {connection: shop, table: payments}
          to: {connection: dw, table: payments}
          key: [payment_id]
          incremental: {column: updated_at}
      - name: screen
        match:
          from: {connection: dw, table: payments, id: payment_id, fields: [payee, amount]}
          against: {connection: dw, table: watchlist, id: entry_id, fields: [reason]}
          on:
            - {from: account, normalise: "upper(replace(value, ' ', ''))", rule: account}
            - {from: payee, against: name, normalise: "regex_replace(lower(value), '[^\\pL\\pN]', '')", rule: name}
            - {from: country, rule: name}
          incremental: true
          notify: true
          to: {connection: dw, table: hits}

  # These two stand in for the shop and for whoever keeps the list.
  setup:
    steps:
      - name: payments
        sql: {connection: shop, file: sql/payments.sql, transaction: false}
      - name: watchlist
        sql: {connection: dw, file: sql/watchlist.sql}
  news:
    steps:
      - name: payment
        sql:
          connection: shop
          run: insert into payments (payee, country, account, amount) values ('SAMPLE METALS, LTD.', 'XB', 'XB55 0000 0005', 9100.00)
          undo: delete from payments where account = 'XB55 0000 0005' and amount = 9100.00
      - name: entry
        sql:
          connection: dw
          run: insert into watchlist (name, country, reason) values ('Demo Paper Mill', 'XA', 'Under investigation')
          undo: delete from watchlist where name = 'Demo Paper Mill'
