package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/oauth2"
)

// The provider sends the browser back to a fixed address, since it must know that in advance.
const (
	callbackListen = "127.0.0.1:7421"
	callbackURL    = "http://localhost:7421/callback"
	loginPatience  = 5 * time.Minute
)

// InBrowser has a person sign in with a server's identity provider, keeps the session, and returns its token. It gives
// the provider's page to announce, and may open that in a browser too.
func InBrowser(ctx context.Context, address string, openBrowser bool, announce func(page string)) (string, error) {
	config, err := provider(ctx, address)
	if err != nil {
		return "", err
	}
	config.RedirectURL = callbackURL
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	code, err := awaitCode(ctx, state, func() {
		page := config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
		announce(page)
		if openBrowser {
			browse(page)
		}
	})
	if err != nil {
		return "", err
	}
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return "", fmt.Errorf("the identity provider refused the sign-in: %w", err)
	}
	kept := signIn{ClientID: config.ClientID, TokenURL: config.Endpoint.TokenURL}
	err = kept.save(address, token)
	return kept.IDToken, err
}

// awaitCode calls invite once it is listening for the browser's return.
func awaitCode(ctx context.Context, state string, invite func()) (string, error) {
	listener, err := net.Listen("tcp", callbackListen)
	if err != nil {
		return "", fmt.Errorf("cannot listen for the browser's return: %w", err)
	}
	returned := make(chan *http.Request, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("state") != state {
				http.Error(w, "This is not the sign-in that weir is waiting for.", http.StatusBadRequest)
				return
			}
			fmt.Fprintln(w, "You can close this page and go back to the terminal.")
			select {
			case returned <- r:
			default:
			}
		})}
	go server.Serve(listener) //nolint:errcheck // it ends with Shutdown
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	defer server.Shutdown(ctx) //nolint:errcheck // the page has been sent, or no one came
	invite()
	select {
	case <-ctx.Done():
		return "", errors.New("the sign-in was not finished")
	case r := <-returned:
		if r.FormValue("code") == "" {
			return "", fmt.Errorf("the identity provider refused the sign-in: %s %s", r.FormValue("error"),
				r.FormValue("error_description"))
		}
		return r.FormValue("code"), nil
	}
}

func browse(page string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, page).Start() // the address is printed too
}
