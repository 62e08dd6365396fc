package main

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/proof"
)

// maxSignedBytes leaves room for a report of as many cycles as one can hold.
const maxSignedBytes = 1 << 30

// verifyRequest is what weir verify is asked.
type verifyRequest struct {
	file, keyFile string
	data          bool
	databases     []string
}

func verifyCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var request verifyRequest
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a certificate or a report, and with --data the rows that it describes",
		Long: "Check that a certificate or a report is exactly what a key signed. " +
			"With --key this needs no project and no network.\n" +
			"Within a project, also say if the run has been redone since.\n" +
			"With --data, also compare the warehouse with it, and exit 1 if anything but Weir has changed the rows.",
		Example: "  weir verify daily-2026-11-30.json --data\n" +
			"  weir verify q4.json --key weir.pub --data --database postgres://auditor@db.example.com/dw",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			request.file = args[0]
			request.data = request.data || len(request.databases) > 0
			s, err := target.Open(command.Context(), local.Options{})
			switch {
			case err == nil:
				defer func() { err = errors.Join(err, s.Close()) }()
			case request.keyFile == "":
				return fmt.Errorf("there is no key to check against: give one with --key, or use the certificate's "+
					"project (%w)", err)
			}
			return verify(command.Context(), term, target.Project, s, request)
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.keyFile, "key", "", "the `FILE` with the public key, as weir key prints it")
	flags.BoolVar(&request.data, "data", false, "also compare the warehouse with what was published")
	flags.StringArrayVar(&request.databases, "database", nil,
		"compare with this `URL`, or NAME=URL for each connection, and not with the project's")
	return command
}

// readNamed reads a file that the user named.
func readNamed(project *folder.Project, name string) ([]byte, error) {
	name = project.Find(name)
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)),
		maxSignedBytes+1))
	if len(text) > maxSignedBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", name, maxSignedBytes>>20)
	}
	return text, err
}

// verify checks a signed file, and prints the verdict. Outside a project the session is nil, and a key must be given.
func verify(
	ctx context.Context, term *terminal.Terminal, project *folder.Project, s *session.Session, request verifyRequest,
) error {
	document, err := readNamed(project, request.file)
	if err != nil {
		return err
	}
	key, err := publicKey(ctx, project, s, request.keyFile)
	if err != nil {
		return err
	}
	if isReport(document) {
		return verifyReport(ctx, term, s, request, key, document)
	}
	return verifyCertificate(ctx, term, s, request, key, document)
}

// publicKey reads the key in a file or, with no file, asks for the project's.
func publicKey(
	ctx context.Context, project *folder.Project, s *session.Session, keyFile string,
) (_ *ecdsa.PublicKey, err error) {
	var text []byte
	if keyFile != "" {
		text, err = readNamed(project, keyFile)
	} else {
		// A fresh copy of a project has no state, and asking would only make it a new key.
		if runs, err := api.ListRuns.Call(ctx, s, api.RunsQuery{Limit: 1}); err == nil && len(runs) == 0 {
			return nil, errors.New("this project has no runs here, and so no key that could have signed that: " +
				"give the key with --key, or choose --env")
		}
		var key proof.PublicKey
		key, err = api.GetKey.Call(ctx, s, api.None{})
		text = []byte(key.PEM)
	}
	if err != nil {
		return nil, err
	}
	key, err := proof.ParsePublicKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyFile, err)
	}
	return key, nil
}

func notValid(file string, err error) error {
	if errors.Is(err, proof.ErrInvalid) {
		return fmt.Errorf("%s is NOT valid: %w. It has been changed, or another key signed it", file, err)
	}
	return fmt.Errorf("%s is NOT valid: %w", file, err)
}
