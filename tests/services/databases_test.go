package services

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/tests/skip"
)

// The tests of MySQL run once on each server. Either program may be installed as mysqld, so each says which it is.
func TestMySQLAndMariaDBAreWhatTheyClaim(t *testing.T) {
	for suite, variable := range map[string]string{"MySQL": "WEIR_TEST_MYSQL", "MariaDB": "WEIR_TEST_MARIADB"} {
		t.Run(suite, func(t *testing.T) {
			db := connectMySQL(t, serverURL(t, suite, variable))
			defer db.Close()
			var version string
			must(t, db.QueryRow("select version()").Scan(&version))
			if strings.Contains(version, "MariaDB") != (suite == "MariaDB") {
				skip.Missing(t, suite, variable+" leads to version "+version)
			}
		})
	}
}
