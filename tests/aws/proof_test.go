package aws_test

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
)

func TestACertificateVerifiesAgainstTheKeyInKMS(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(gatedGroup)
	s.weir(3, "run", "daily", "--cycle", "2026-11-30")
	s.decide("approve", "")
	s.await(gatedRun, state.Succeeded)
	certificate := s.weir(0, "certificate", gatedRun)

	key, err := kms.NewFromConfig(account(t).Config()).GetPublicKey(t.Context(), &kms.GetPublicKeyInput{KeyId: new(s.stack.Env[names.SigningKey])})
	must(t, err)
	public := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: key.PublicKey}))
	s.expectText(s.weir(0, "key"), public)

	// From here on there is no project and no API.
	s.dir = t.TempDir()
	for name, text := range map[string]string{"key.pem": public, "true.json": certificate, "false.json": strings.ReplaceAll(certificate, "the-auditor", "another")} {
		must(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	s.command(0, nil, "verify", "true.json", "--key", "key.pem")
	s.command(1, nil, "verify", "false.json", "--key", "key.pem")
}
