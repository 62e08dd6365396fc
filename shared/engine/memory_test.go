package engine_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/store/storetest"
)

func TestTheMemoryStoreConforms(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return storetest.NewMemory() })
}
