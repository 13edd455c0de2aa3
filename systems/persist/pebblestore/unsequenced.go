package pebblestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// checkUnsequencedStore checks a store from a release that did not number its batches. It
// compares Pebble's own sequence numbers in the manifest and the logs, and refuses only
// what no crash can leave behind.
func checkUnsequencedStore(dir string) error {
	description, err := pebble.Peek(dir, vfs.Default)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(description.ManifestFilename)
	if err != nil {
		return err
	}
	manifest := parseManifest(content)
	logs, err := wal.Scan(wal.Dir{FS: vfs.Default, Dirname: dir})
	if err != nil {
		return err
	}
	const firstSequence = 10 // Pebble reserves the lower ones
	checker := logChecker{nextSequence: max(manifest.lastSequence+1, firstSequence)}
	logCount := 0
	for _, log := range logs {
		if uint64(log.Num) < manifest.minUnflushedLog {
			continue
		}
		logCount++
		_, path := log.SegmentLocation(0)
		if err := checker.checkLog(log, path); err != nil {
			return fmt.Errorf("%s %w", path, err)
		}
	}
	switch {
	case logCount == 0:
		return errors.New("its last .log file is missing")
	case manifest.truncated && checker.batchCount == 0:
		return fmt.Errorf("%s is truncated", description.ManifestFilename)
	}
	return nil
}

type manifestSummary struct {
	minUnflushedLog uint64
	lastSequence    uint64
	truncated       bool
}

// parseManifest reads the leading fields of each version edit, in LevelDB's encoding.
func parseManifest(content []byte) (summary manifestSummary) {
	const tagComparator, tagLog, tagNextFile, tagLastSequence, tagPreviousLog = 1, 2, 3, 4, 9
	records := record.NewReader(bytes.NewReader(content), 0)
	for {
		var edit []byte
		reader, err := records.Next()
		if err == nil {
			edit, err = io.ReadAll(reader)
		}
		if err != nil {
			summary.truncated = !errors.Is(err, io.EOF)
			return summary
		}
		for fields := bytes.NewBuffer(edit); fields.Len() > 0; {
			tag, _ := binary.ReadUvarint(fields) // Pebble has decoded the same bytes
			value, _ := binary.ReadUvarint(fields)
			switch tag {
			case tagComparator:
				fields.Next(int(min(value, uint64(fields.Len()))))
			case tagLog:
				summary.minUnflushedLog = value
			case tagLastSequence:
				summary.lastSequence = max(summary.lastSequence, value)
			case tagNextFile, tagPreviousLog:
			default:
				fields.Reset()
			}
		}
	}
}

type logChecker struct {
	nextSequence uint64 // no batch may start after it
	batchCount   int
}

func (c *logChecker) checkLog(log wal.LogicalLog, path string) error {
	records := log.OpenForRead()
	defer records.Close()
	var batch bytes.Buffer
	for {
		batch.Reset()
		reader, offset, err := records.NextRecord()
		if err == nil {
			_, err = batch.ReadFrom(reader)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return checkLogTail(content, int(offset.Physical), uint32(log.Num))
		}
		header, _ := batchrepr.ReadHeader(batch.Bytes())
		if uint64(header.SeqNum) > c.nextSequence {
			return errors.New("follows writes that are in neither the manifest's tables nor a log")
		}
		c.nextSequence = max(c.nextSequence, uint64(header.SeqNum)+uint64(header.Count))
		c.batchCount++
	}
}

// checkLogTail judges a log that cannot be read from offset on. A crash leaves that too,
// as does the earlier content of a recycled file.
func checkLogTail(content []byte, offset int, logNumber uint32) error {
	const blockSize, sectorSize, numberOffset, trailerType = 32 << 10, 512, 7, 5
	trailer := binary.LittleEndian.AppendUint32([]byte{0, 0, 0, 0, 0, 0, trailerType}, logNumber+1)
	if bytes.Contains(content[min(offset, len(content)):], trailer) {
		return fmt.Errorf("was closed cleanly, and is unreadable from byte %d", offset)
	}
	isOwnChunk := func(start int) bool {
		return start+numberOffset+4 <= len(content) && binary.LittleEndian.Uint32(content[start+numberOffset:]) == logNumber
	}
	// An interrupted write ends at a sector boundary, or in a recycled file's earlier content.
	if len(content)%sectorSize != 0 && isOwnChunk(offset) && isOwnChunk(len(content)/blockSize*blockSize) {
		return fmt.Errorf("is truncated or corrupt from byte %d", offset)
	}
	return nil
}
