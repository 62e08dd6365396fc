package scenarios

import (
	"testing"

	"github.com/weir-etl/weir/tests/services"
)

// TestReplicate copies whole schemas to PostgreSQL: from MySQL at $SHOP_URL, and from PostgreSQL at $CRM_URL.
func TestReplicate(t *testing.T) {
	runFolder(t, Runtime{Binary: binary, Parallel: true, Place: func(t *testing.T) Place {
		place := onPostgres(t)
		place.Env = append(place.Env, "SHOP_URL="+services.MySQL(t), "CRM_URL="+services.Postgres(t))
		return place
	}}, "replicate")
}
