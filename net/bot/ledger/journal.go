package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/throng-go/throng/ecs"
)

// An entry is one line of a journal, with one of its fields set.
type entry struct {
	Player *playerState `json:"player,omitempty"`
	Trade  *trade       `json:"trade,omitempty"`
}

// A playerState is a player's durable state at the start of a run.
type playerState struct {
	Ref   ecs.Ref `json:"ref"`
	Token string  `json:"token"`
	Balance
}

type trade struct {
	From  ecs.Ref `json:"from"`
	To    ecs.Ref `json:"to"`
	Coins int64   `json:"coins"`
}

// A journal is a file of what the server has confirmed, one JSON object a line.
type journal struct {
	expected expectedState // as of opening the file

	mutex sync.Mutex
	file  *os.File
	err   error
}

// readJournal replays the journal at path. It also returns the file's text, less a last line
// that was only partly written.
func readJournal(path string) (b expectedState, validText []byte, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return b, nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	lineNumber := 0
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		lineNumber++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var e entry
		if err = json.Unmarshal(line, &e); err == nil {
			err = b.apply(e)
		} else if isTorn(line) {
			return b, text[:len(text)-len(line)], nil
		}
		if err != nil {
			return b, nil, fmt.Errorf("%s, line %d is not an entry of a journal: %w", path, lineNumber, err)
		}
	}
	return b, text, nil
}

func isTorn(line []byte) bool {
	return line[0] == '{' && line[len(line)-1] != '\n' &&
		errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(entry)), io.ErrUnexpectedEOF)
}

// openJournal opens the journal at path for appending, and creates it if necessary.
func openJournal(path string) (*journal, error) {
	const private = 0o600 // it holds tokens
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, private)
	if err != nil {
		return nil, fmt.Errorf("cannot write the journal: %w", err)
	}
	b, validText, err := readJournal(path)
	if err == nil {
		err = errors.Join(os.Truncate(path, int64(len(validText))), file.Chmod(private))
	}
	if err == nil && len(validText) > 0 && validText[len(validText)-1] != '\n' {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &journal{expected: b, file: file}, nil
}

// write appends e. It writes nothing after a failure, so that only the last line can be torn.
func (j *journal) write(e entry) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.err == nil {
		j.err = json.NewEncoder(j.file).Encode(e)
	}
	return j.err
}

func (j *journal) close() error {
	if err := errors.Join(j.err, j.file.Close()); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}
