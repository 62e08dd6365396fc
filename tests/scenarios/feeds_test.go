package scenarios

import (
	"testing"

	"github.com/weir-etl/weir/tests/services"
)

// TestFeeds runs the scenarios in which a table's columns change, which each database does in its own way.
func TestFeeds(t *testing.T) {
	onMySQL := func(t *testing.T) Place {
		url := services.MySQL(t)
		return Place{DW: "${env:DW_URL}", Direct: url, Env: []string{"DW_URL=" + url}}
	}
	for name, place := range map[string]func(*testing.T) Place{"sqlite": onSQLite, "postgres": onPostgres, "mysql": onMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A query of a held column fails, except on MySQL, which commits an alter table at once.
			exit := "EXIT_BEFORE_APPROVAL=1"
			if name == "mysql" {
				exit = "EXIT_BEFORE_APPROVAL=0"
			}
			runFolder(t, Runtime{Binary: quickBinary, Place: func(t *testing.T) Place {
				with := place(t)
				with.Env = append(with.Env, exit)
				return with
			}}, "feeds")
		})
	}
}
