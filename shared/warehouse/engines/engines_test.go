package engines

import (
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

// TestEveryEngineCanBeOpened keeps the two lists of engines alike.
func TestEveryEngineCanBeOpened(t *testing.T) {
	for _, name := range sqltext.EngineNames() {
		for _, scheme := range sqltext.EngineNamed(name).Schemes {
			url := scheme + "://weir@127.0.0.1/dw"
			if name == sqltext.SQLite {
				url = "sqlite:dw.db"
			}
			db, err := Open(t.Context(), url, t.TempDir())
			if err != nil {
				t.Errorf("%s: %v", scheme, err)
				continue
			}
			if db.Dialect().Engine != name {
				t.Errorf("%s opened %s", scheme, db.Dialect().Engine)
			}
			db.Close()
		}
	}
	if len(byEngine) != len(sqltext.EngineNames()) {
		t.Errorf("sqltext describes only %v", sqltext.EngineNames())
	}
}
