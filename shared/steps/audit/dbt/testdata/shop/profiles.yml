shop:
  target: test
  outputs:
    test:
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('PGPORT') | as_number }}"
      user: postgres
      password: "{{ env_var('PGPASSWORD', '') }}"
      dbname: shop
      schema: public
      threads: 1
