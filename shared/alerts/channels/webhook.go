package channels

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/spec"
)

// webhookClient follows no redirect, since most would drop the message and still end in 200.
var webhookClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s Sender) post(ctx context.Context, channel spec.Channel, alert alerts.Alert) error {
	address, err := s.resolveURL(ctx, channel.Webhook)
	if err != nil {
		return err
	}
	// Chat services show only this field.
	alert.Text = body(alert)
	encoded, err := json.Marshal(alert)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil || request.URL.Scheme != "https" && request.URL.Scheme != "http" {
		return errors.New("the URL is not valid: write https://HOST/PATH")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		// A webhook's path is often its password.
		err = withURL.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
