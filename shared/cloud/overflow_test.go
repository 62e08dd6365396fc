package cloud

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnswersTooLargeForLambda(t *testing.T) {
	large := strings.Repeat("0123456789", 1<<20)
	for name, c := range map[string]struct {
		contentType, body string
		broken            bool
		want              int
	}{
		"small":             {"text/csv", "a,b\n", false, http.StatusOK},
		"nearly too large":  {"text/csv", large[:maxBodyBytes], false, http.StatusOK},
		"large":             {"text/csv", large, false, http.StatusSeeOther},
		"large once quoted": {"text/csv", strings.Repeat("\x01", 1<<20), false, http.StatusSeeOther},
		"a large page":      {"text/html", large, false, http.StatusOK},
		"broken off":        {"text/csv", large, true, http.StatusInternalServerError},
	} {
		t.Run(name, func(t *testing.T) {
			var got []byte
			recorder := httptest.NewRecorder()
			overflow(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				_, err := io.Copy(w, io.LimitReader(strings.NewReader(c.body), int64(len(c.body))))
				if err != nil || c.broken {
					panic(http.ErrAbortHandler)
				}
			}), func(_ context.Context, _ http.Header, body io.ReadSeeker) (link string, err error) {
				got, err = io.ReadAll(body)
				return "/stashed", err
			}).ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))

			if recorder.Code != c.want || recorder.Body.Len() > maxBodyBytes {
				t.Fatalf("got %d with %d bytes, want %d", recorder.Code, recorder.Body.Len(), c.want)
			}
			if recorder.Header().Get("Content-Encoding") == "gzip" {
				page, err := gzip.NewReader(recorder.Body)
				if err != nil {
					t.Fatal(err)
				}
				got, _ = io.ReadAll(page)
			} else if c.want == http.StatusOK {
				got = recorder.Body.Bytes()
			}
			if !c.broken && string(got) != c.body {
				t.Errorf("%d of %d bytes arrived", len(got), len(c.body))
			}
		})
	}
}
