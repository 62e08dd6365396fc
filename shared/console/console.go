// Package console serves Weir's web pages, in front of the API. A page learns and changes nothing except by calling
// that API as the person who is signed in.
//
// routes.go lists every page. Each has a handler, and a template of the same name.
package console

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

// Options hold what the console stands on.
type Options struct {
	// API answers everything under /api/, and the pages' own calls.
	API http.Handler
	// URL is where people reach the console. If it is on loopback, only requests for a loopback host are answered.
	URL string
	// Login, if set, is the identity provider.
	Login *api.Login
	// Tokens is set if people may sign in with a token from weir token.
	Tokens bool
}

type console struct {
	Options
	secure, loopback bool
	routes           []route
	origins          *http.CrossOriginProtection
	discovered       atomic.Pointer[provider]
}

const (
	maxFormBytes = 2 << 20
	policy       = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

var errEarlierSignIn = client.Refuse(http.StatusForbidden,
	"This form is from an earlier sign-in, so nothing was done. Reload its page and try again.")

// New returns the handler of the console and the API together.
func New(options Options) http.Handler {
	options.URL = strings.TrimRight(options.URL, "/")
	c := &console{Options: options, routes: routes(), origins: http.NewCrossOriginProtection()}
	if address, err := url.Parse(options.URL); err == nil {
		c.secure = address.Scheme == "https"
		c.loopback = IsLoopback(address.Host)
	}
	mux := http.NewServeMux()
	mux.Handle("/api/", options.API)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	for _, route := range c.routes {
		mux.Handle(route.pattern, c.guard(route))
	}
	return mux
}

// IsLoopback tells whether a host, with or without a port, can only be this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

func (c *console) guard(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if c.secure && !c.loopback {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		v := &visit{
			console: c, w: w, input: input{r}, cookies: cookies{w, r, c.secure}, ctx: r.Context(),
			section: route.section,
		}
		err := v.admit(route.role)
		if err == nil {
			err = route.handle(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// admit is the one place where a request's host, origin, size, session and role are checked.
func (v *visit) admit(role api.Role) error {
	// Another site's name can be made to resolve to this machine.
	if v.console.loopback && !IsLoopback(v.r.Host) {
		return client.Refuse(http.StatusMisdirectedRequest,
			"This console answers only at %s. To put it behind a proxy, start weir serve with --public-url.",
			v.console.URL)
	}
	if v.console.origins.Check(v.r) != nil {
		return client.Refuse(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}
	changes := v.r.Method != http.MethodGet && v.r.Method != http.MethodHead
	if changes {
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
		if err := v.r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
			return client.Refuse(http.StatusRequestEntityTooLarge, "The form is over the limit of %d MB.",
				maxFormBytes>>20)
		} else if err != nil {
			return client.Refuse(http.StatusBadRequest, "The form could not be read: %v.", err)
		}
	}
	if role == api.Anyone {
		return nil
	}
	if err := v.identify(); err != nil {
		return err
	}
	if !v.caller.May(role) {
		return client.Refuse(http.StatusForbidden, "This needs the role %s, which %s does not have.", role,
			v.caller.Name)
	}
	if changes && !v.formIsOurs() {
		return errEarlierSignIn
	}
	return nil
}

func notFound(v *visit) error {
	return client.Refuse(http.StatusNotFound, "There is no page at %s.", v.r.URL.Path)
}
