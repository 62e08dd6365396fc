package console

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

// download streams the API's answer at the same path.
func download(v *visit) error {
	request := v.r.Clone(v.ctx)
	request.URL.Path = "/api" + v.r.URL.Path
	request.URL.RawPath = "/api" + v.r.URL.EscapedPath()
	request.Header = http.Header{"Authorization": {"Bearer " + v.secret}}
	relay := &relay{ResponseWriter: v.w, status: http.StatusOK}
	v.console.API.ServeHTTP(relay, request)
	if relay.status == http.StatusOK {
		return nil
	}
	var problem huma.ErrorModel
	if err := json.Unmarshal(relay.problem.Bytes(), &problem); err != nil {
		return err
	}
	return client.Refuse(relay.status, "%s", problem.Detail)
}

// relay passes a file on, and holds a problem back for the error page.
type relay struct {
	http.ResponseWriter
	status  int
	problem bytes.Buffer
}

func (r *relay) WriteHeader(status int) { r.status = status }

func (r *relay) Write(part []byte) (int, error) {
	if r.status != http.StatusOK {
		return r.problem.Write(part)
	}
	return r.ResponseWriter.Write(part)
}

func downloadCertificate(v *visit) error {
	certificate, err := api.GetCertificate.CallRaw(v.ctx, v.api, api.Run(v.run()))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", api.Attachment(v.run().Group, v.run().Cycle, "certificate.json"))
	_, _ = v.w.Write(certificate) // the visitor has gone
	return nil
}
