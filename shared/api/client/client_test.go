package client_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

func TestOnlyACallThatIsSafeToRepeatIsRepeated(t *testing.T) {
	for _, test := range []struct {
		method        string
		status, calls int
	}{
		{http.MethodGet, http.StatusBadGateway, 5},
		{http.MethodPost, http.StatusBadGateway, 1},
		{http.MethodPost, http.StatusTooManyRequests, 5},
		{http.MethodGet, http.StatusInternalServerError, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			gateway := client.InProcess(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls++
				http.Error(w, "a page of the gateway's own", test.status)
			}))
			err := gateway.Send(t.Context(), test.method, "/api/runs", nil, &api.None{})
			if calls != test.calls || client.StatusOf(err) != test.status ||
				!strings.Contains(err.Error(), "the server answered") {
				t.Errorf("%s that meets %d was sent %d times: %v", test.method, test.status, calls, err)
			}
		})
	}
}
