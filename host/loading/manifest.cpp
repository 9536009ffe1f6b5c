#include "host/loading/manifest.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <optional>
#include <sstream>

#include "trimtab/abi/entry.h"

/// The running program's own header, which the linker provides.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace trimtab::host {
namespace {

using FileHeader = ElfW(Ehdr);
using Segment = ElfW(Phdr);
using NoteHeader = ElfW(Nhdr);

constexpr std::uint64_t max_segments = 128;
constexpr std::uint64_t max_note_bytes = 1 << 20;
constexpr std::uint64_t max_manifest_kibibytes = 64;

class ElfFile {
public:
    explicit ElfFile(int descriptor) : descriptor_(descriptor) {
        struct stat status {};
        if (::fstat(descriptor, &status) == 0) size_ = status.st_size;
    }

    std::uint64_t size() const { return size_; }

    void require(std::uint64_t offset, std::uint64_t count) const {
        if (offset > size_ || count > size_ - offset) throw BadLibrary("it is truncated or damaged");
    }

    std::string bytes(std::uint64_t offset, std::uint64_t count) const {
        require(offset, count);
        std::string result(count, '\0');
        const ssize_t read = ::pread(descriptor_, result.data(), count, static_cast<off_t>(offset));
        if (read != static_cast<ssize_t>(count)) throw BadLibrary("it cannot be read to its end");
        return result;
    }

    template <class Struct>
    Struct read(std::uint64_t offset) const {
        Struct result;
        std::memcpy(&result, bytes(offset, sizeof result).data(), sizeof result);
        return result;
    }

private:
    int descriptor_;
    std::uint64_t size_ = 0;
};

/// The dynamic loader maps segments without checking that the file holds them, and dies of SIGBUS if it does not.
std::vector<Segment> checked_segments(const ElfFile& file) {
    if (file.size() < SELFMAG || file.bytes(0, SELFMAG) != ELFMAG) throw BadLibrary("it is not an ELF file");
    const auto header = file.read<FileHeader>(0);
    const FileHeader& own = __ehdr_start;
    if (std::memcmp(header.e_ident, own.e_ident, EI_VERSION) != 0 || header.e_machine != own.e_machine) {
        throw BadLibrary("it was built for another processor");
    }
    if (header.e_type != ET_DYN || header.e_phentsize != sizeof(Segment))
        throw BadLibrary("it is not a shared library");
    if (header.e_phnum > max_segments) throw BadLibrary(fmt::format("it has more than {} segments", max_segments));
    file.require(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize);

    std::vector<Segment> segments;
    for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
        const auto& segment = segments.emplace_back(file.read<Segment>(header.e_phoff + index * sizeof(Segment)));
        file.require(segment.p_offset, segment.p_filesz);
    }
    return segments;
}

std::optional<std::string> manifest_in(const ElfFile& file, const Segment& segment) {
    const std::uint64_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto aligned = [&](std::uint64_t offset) { return (offset + alignment - 1) / alignment * alignment; };
    const std::string notes = file.bytes(segment.p_offset, std::min<std::uint64_t>(segment.p_filesz, max_note_bytes));
    for (std::uint64_t at = 0; at + sizeof(NoteHeader) <= notes.size();) {
        NoteHeader note;
        std::memcpy(&note, &notes[at], sizeof note);
        const std::uint64_t text = aligned(at + sizeof note + note.n_namesz);
        if (text + note.n_descsz > notes.size()) break;
        const std::string_view owner(&notes[at + sizeof note], note.n_namesz);
        if (note.n_type == TRIMTAB_NOTE_MANIFEST && owner == std::string(TRIMTAB_NOTE_OWNER) + '\0') {
            if (note.n_descsz > max_manifest_kibibytes << 10) {
                throw BadLibrary(fmt::format("its manifest is larger than {} KiB", max_manifest_kibibytes));
            }
            const std::string content = notes.substr(text, note.n_descsz);
            return content.substr(0, content.find('\0'));
        }
        at = aligned(text + note.n_descsz);
    }
    return std::nullopt;
}

std::vector<PluginId> parse_plugins(const std::string& text) {
    std::vector<PluginId> plugins;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        const std::size_t colon = word.find(':');
        if (colon == 0 || colon >= word.size() - 1) {
            throw BadLibrary(fmt::format("its manifest lists \"{:.100}\", which is not KIND:NAME", word));
        }
        plugins.push_back({word.substr(0, colon), word.substr(colon + 1)});
    }
    return plugins;
}

Manifest parse_manifest(const std::string& text) {
    // Its words go into logs and onto terminals.
    const auto is_control = [](unsigned char letter) { return std::iscntrl(letter) != 0 && std::isspace(letter) == 0; };
    if (std::ranges::any_of(text, is_control)) throw BadLibrary("its manifest is not text");
    Manifest manifest;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const std::string value = line.substr(line.find('=') + 1);
        if (line.starts_with("abi=")) std::from_chars(value.data(), value.data() + value.size(), manifest.abi);
        if (line.starts_with("name=")) manifest.name = value;
        if (line.starts_with("version=")) manifest.version = value;
        if (line.starts_with("plugins=")) manifest.plugins = parse_plugins(value);
    }
    if (manifest.abi == 0 || manifest.plugins.empty()) throw BadLibrary("its manifest names no ABI or no plugin");
    return manifest;
}

}  // namespace

Manifest read_manifest(int descriptor) {
    const ElfFile file(descriptor);
    for (const Segment& segment : checked_segments(file)) {
        if (segment.p_type != PT_NOTE) continue;
        if (const auto text = manifest_in(file, segment)) return parse_manifest(*text);
    }
    throw BadLibrary("it has no Trimtab manifest");
}

}  // namespace trimtab::host
