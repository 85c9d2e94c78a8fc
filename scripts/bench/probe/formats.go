package probe

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
	"slices"
)

// Job is what a record's value tells the handler to do.
type Job struct {
	Seq   uint32 `json:"seq"`   // the record's number in the run
	Fails uint8  `json:"fails"` // how many of its calls fail; below 128
	Hangs bool   `json:"hangs"` // the first of them fails by hanging until its timeout
}

// JobBytes is the length of a job at the front of a binary value.
const JobBytes = 5

const hangsBit = 0x80

// Put writes j at the front of value.
func (j Job) Put(value []byte) {
	binary.BigEndian.PutUint32(value, j.Seq)
	value[4] = j.Fails
	if j.Hangs {
		value[4] |= hangsBit
	}
}

// JobOf reads what Put wrote.
func JobOf(value []byte) Job {
	return Job{Seq: binary.BigEndian.Uint32(value), Fails: value[4] &^ hangsBit, Hangs: value[4]&hangsBit != 0}
}

// Call is the start of one handler call. The log holds both fields big-endian.
type Call struct {
	Seq    uint32
	Micros int64 // since the epoch
}

const callBytes = 12

func writeCalls(path string, calls []Call) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for _, c := range calls {
		entry := binary.BigEndian.AppendUint32(out.AvailableBuffer(), c.Seq)
		if _, err := out.Write(binary.BigEndian.AppendUint64(entry, uint64(c.Micros))); err != nil {
			break // Flush returns it.
		}
	}
	return errors.Join(out.Flush(), file.Close())
}

// ReadCalls reads a contender's log, which is in the order of the calls.
func ReadCalls(path string) ([]Call, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data)%callBytes != 0 {
		return nil, errors.New("the log of calls is cut off")
	}
	calls := make([]Call, 0, len(data)/callBytes)
	for entry := range slices.Chunk(data, callBytes) {
		calls = append(calls, Call{Seq: binary.BigEndian.Uint32(entry), Micros: int64(binary.BigEndian.Uint64(entry[4:]))})
	}
	return calls, nil
}
