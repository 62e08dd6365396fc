package scenarios

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir-etl/weir/tests/services"
)

type issuer struct {
	*mockoidc.MockOIDC
	t *testing.T
}

// startIssuer adds what the mock lacks: the client-credentials grant.
func startIssuer(t *testing.T) issuer {
	t.Helper()
	provider := issuer{t: t}
	mock, err := services.StartIssuer(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.FormValue("grant_type") != "client_credentials":
				next.ServeHTTP(w, r)
			case r.FormValue("client_secret") != "job-secret":
				http.Error(w, "invalid_client", http.StatusUnauthorized)
			default:
				token := provider.sign(jwt.MapClaims{"sub": "job", "client_id": r.FormValue("client_id"), "scope": r.FormValue("scope"), "aud": nil})
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(map[string]string{"access_token": token, "token_type": "Bearer"})
			}
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	provider.MockOIDC = mock
	t.Cleanup(func() { _ = mock.Shutdown() })
	return provider
}

// sign makes an auditor's token, with some claims replaced.
func (i issuer) sign(changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": i.Issuer(), "aud": i.ClientID, "sub": "s1", "exp": time.Now().Add(time.Hour).Unix(), "groups": []string{"auditor"}}
	for name, value := range changes {
		claims[name] = value
		if value == nil {
			delete(claims, name)
		}
	}
	token, err := i.Keypair.SignJWT(claims)
	if err != nil {
		i.t.Error(err)
	}
	return token
}

func TestOIDCTokensAreVerified(t *testing.T) {
	t.Parallel()
	provider := startIssuer(t)
	url := serve(t, project(t, gatedProject), "--oidc-issuer", provider.Issuer(), "--oidc-client", provider.ClientID) + "/api/caller"
	good := provider.sign(nil)
	for name, token := range map[string]string{
		"expired":        provider.sign(jwt.MapClaims{"exp": time.Now().Add(-time.Hour).Unix()}),
		"other audience": provider.sign(jwt.MapClaims{"aud": "other", "client_id": provider.ClientID}),
		"no audience":    provider.sign(jwt.MapClaims{"aud": nil}),
		"other issuer":   provider.sign(jwt.MapClaims{"iss": "https://issuer.example"}),
		"bad signature":  good[:strings.LastIndex(good, ".")] + ".AAAA",
	} {
		t.Run(name, func(t *testing.T) { call(t, http.StatusUnauthorized, token, http.MethodGet, url, "") })
	}
	call(t, http.StatusForbidden, provider.sign(jwt.MapClaims{"groups": []string{"not an auditor"}}), http.MethodGet, url, "")
	for want, claims := range map[string]jwt.MapClaims{
		"a@example.com": {"email": "a@example.com", "email_verified": true},
		"s1":            {"email": "someone-else@example.com"},
	} {
		if got := valueAt(call(t, http.StatusOK, provider.sign(claims), http.MethodGet, url, ""), "name"); got != want {
			t.Errorf("the caller is %s, want %s", got, want)
		}
	}
}

func TestLogin(t *testing.T) {
	provider := startIssuer(t)
	provider.QueueUser(&mockoidc.MockUser{Subject: "s1", Email: "auditor@example.com", EmailVerified: true, Groups: []string{"weir-auditor"}})
	dir, home := project(t, gatedProject), t.TempDir()
	url := serve(t, dir, "--oidc-issuer", provider.Issuer(), "--oidc-client", provider.ClientID+",job")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("WEIR_URL", url)

	job := exec.Command(binary, "run", "daily", "--cycle", "2026-11-30")
	job.Env = append(os.Environ(), "WEIR_CLIENT_ID=job", "WEIR_CLIENT_SECRET=job-secret", "WEIR_SCOPE=weir/operator")
	output, _ := job.CombinedOutput()
	if job.ProcessState.ExitCode() != 3 {
		t.Fatalf("the job's run did not reach the gate: %s", output)
	}

	signIn(t)
	sessions, err := filepath.Glob(filepath.Join(home, ".config", "weir", "*.json"))
	if err != nil || len(sessions) != 1 {
		t.Fatalf("sessions: %v %v", sessions, err)
	}
	if info, err := os.Stat(sessions[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the session's file is not private: %v %v", info, err)
	}
	// A session that has run out is renewed with its refresh token.
	session, err := os.ReadFile(sessions[0])
	if err == nil {
		stale := regexp.MustCompile(`"id_token":"[^"]*","expiry":"[^"]*"`).ReplaceAll(session, []byte(`"id_token":"old","expiry":"2020-01-01T00:00:00Z"`))
		err = os.WriteFile(sessions[0], stale, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := valueAt(weir(t, home, "approve", "daily/2026-11-30/review", "--note", "seen", "--json"), "actor.name"); got != "auditor@example.com" {
		t.Errorf("approved by %s", got)
	}

	weir(t, home, "logout")
	if output, err := exec.Command(binary, "status").CombinedOutput(); err == nil || !strings.Contains(string(output), "weir login") {
		t.Errorf("after logout: %v %s", err, output)
	}
}

// signIn follows the address that weir login prints, as a browser would.
func signIn(t *testing.T) {
	t.Helper()
	login := exec.Command(binary, "login", "--no-browser")
	pipe, err := login.StderrPipe()
	if err == nil {
		err = login.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(pipe, &said)); lines.Scan(); {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			call(t, http.StatusOK, "", http.MethodGet, page, "")
		}
	}
	if err := login.Wait(); err != nil {
		t.Fatalf("weir login: %v\n%s", err, &said)
	}
}
