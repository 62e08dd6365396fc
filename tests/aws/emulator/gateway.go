package emulator

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

// Gateway stands in for the HTTP API: it turns each request into a payload of format 2.0. It has no authorizer, so
// the function's own check of the caller is what the tests meet.
func Gateway(function *Function) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		payload, err := toPayload(r)
		if err != nil || len(payload) > maxAnswer {
			http.Error(w, `{"message":"Request Entity Too Large"}`, http.StatusRequestEntityTooLarge)
			return
		}
		var response events.APIGatewayV2HTTPResponse
		if answer, fault := function.Invoke(payload); fault != nil || json.Unmarshal(answer, &response) != nil {
			http.Error(w, `{"message":"Internal Server Error"}`, http.StatusInternalServerError)
			return
		}
		for name, value := range response.Headers {
			w.Header().Set(name, value)
		}
		w.Header()["Set-Cookie"] = response.Cookies
		w.WriteHeader(response.StatusCode)
		var body io.Reader = strings.NewReader(response.Body)
		if response.IsBase64Encoded {
			body = base64.NewDecoder(base64.StdEncoding, body)
		}
		_, _ = io.Copy(w, body)
	})
}

func toPayload(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	event := events.APIGatewayV2HTTPRequest{
		Version: "2.0", RouteKey: "$default", RawPath: r.URL.EscapedPath(), RawQueryString: r.URL.RawQuery,
		Headers: map[string]string{"host": r.Host}, Body: string(body),
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			DomainName: r.Host, Stage: "$default",
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{
				Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: "127.0.0.1",
			},
		},
	}
	if cookies := r.Header.Get("Cookie"); cookies != "" {
		event.Cookies = strings.Split(cookies, "; ")
		r.Header.Del("Cookie")
	}
	for name, values := range r.Header {
		event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	if len(body) > 0 && r.Header.Get("Content-Type") != "application/json" {
		event.Body = base64.StdEncoding.EncodeToString(body)
		event.IsBase64Encoded = true
	}
	return json.Marshal(event)
}
