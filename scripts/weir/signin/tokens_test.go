package signin

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
)

func TestAClientsTokenIsRenewedAfterItsFirstCallHasEnded(t *testing.T) {
	var issued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/token" {
			fmt.Fprintf(w, `{"issuer": "http://%[1]s", "token_endpoint": "http://%[1]s/token"}`, r.Host)
			return
		}
		// The first token is too near its end to be used again.
		number := issued.Add(1)
		fmt.Fprintf(w, `{"access_token": "token%d", "expires_in": %d}`, number, 1+(number-1)*3600)
	}))
	defer server.Close()
	t.Setenv("WEIR_CLIENT_ID", "worker")

	next := clientTokens(server.URL)
	var got []string
	for range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		token, err := next(ctx)
		cancel()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, token)
	}
	if want := []string{"token1", "token2", "token2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
