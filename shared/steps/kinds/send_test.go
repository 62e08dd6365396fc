package kinds

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/spec"
)

func TestSendMasksWhatAServerQuotes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			fmt.Fprint(conn, "554 s3cret is not welcome\r\n")
			conn.Close()
		}
	}()
	runner := New(Options{Secret: func(context.Context, string) (string, error) {
		return "smtp://weir:s3cret@" + listener.Addr().String(), nil
	}})
	channel := spec.Channel{SMTP: "${secret:mail}", From: "weir@example.com", To: []string{"ops@example.com"}}
	if err := runner.Send(t.Context(), &spec.Project{}, channel, alerts.Alert{}); !strings.Contains(fmt.Sprint(err), "*** is not welcome") {
		t.Errorf("got %v", err)
	}
}
