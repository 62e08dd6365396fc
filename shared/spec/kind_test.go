package spec

import (
	"fmt"
	"strings"
	"testing"
)

func TestAProgramWithoutKindsIsToldWhatToImport(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "shared/steps/kinds") {
			t.Errorf("got %s", got)
		}
	}()
	registry[Definition]{}.members()
}
