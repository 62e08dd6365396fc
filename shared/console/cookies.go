package console

import (
	"net/http"
	"net/url"
)

const (
	sessionCookie = "session"
	noticeCookie  = "notice"
)

// cookies are those of one request and its answer.
type cookies struct {
	w http.ResponseWriter
	r *http.Request
	// secure is set if the console is reached by HTTPS.
	secure bool
}

// name gives a cookie's full name. That holds the port, since browsers share cookies between the servers of one host.
func (c cookies) name(kind string) string {
	name := "weir-" + kind
	if port := (&url.URL{Host: c.r.Host}).Port(); port != "" {
		name += "-" + port
	}
	if c.secure {
		return "__Host-" + name
	}
	return name
}

func (c cookies) get(kind string) string {
	cookie, err := c.r.Cookie(c.name(kind))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// set writes a cookie. It is Lax, not Strict, so that the link in an alert finds the session.
func (c cookies) set(kind, value string, seconds int) {
	http.SetCookie(c.w, &http.Cookie{
		Name: c.name(kind), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: c.secure, SameSite: http.SameSiteLaxMode,
	})
}

// take reads a cookie that is good only once, and removes it.
func (c cookies) take(kind string) string {
	value := c.get(kind)
	if value != "" {
		c.set(kind, "", -1)
	}
	return value
}
