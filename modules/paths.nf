include { absolutePath ; givenParams } from './given'

// The user's files that a container must reach. Any text among the params that names one counts, whatever the param,
// and so does a word among a method's flags.
def inputPaths() {
    def texts = textsWithin(givenParams().findAll { name, _value -> !(name in ['outdir', 'image_dir']) })
    def named = texts.collectMany { text -> ([text] + text.tokenize(' =') + text.tokenize(',').collect { part -> part.trim() }).unique() }.collectMany { text -> matches(text) }
    named = named.collectMany { path -> spellings(path) }.findAll { path -> !isSystemFolder(path) }
    // A file may have companions, such as a method's scripts. Of a name that does not exist, the plan suggests a neighbour.
    def beside = named.findAll { path -> !path.isDirectory() }.collect { path -> path.parent }.unique().findAll { folder -> folder.exists() && !isSystemFolder(folder) }
    def links = named.findAll { path -> path.isDirectory() }.collectMany { folder -> linksWithin(folder, 4) } + beside.collectMany { folder -> linksWithin(folder, 1) }
    def all = [workflow.launchDir] + named + beside + links.collectMany { link -> spellings(link) }
    return all.unique().findAll { path -> (path.toFile().isFile() || path.isDirectory()) && path.toFile().canRead() && !isSystemFolder(path) }
}

def textsWithin(value) {
    if (value instanceof Map || value instanceof List) {
        return (value instanceof Map ? value.values() : value).collectMany { inner -> textsWithin(inner) }
    }
    return value == null ? [] : [value.toString()]
}

// The path that the text names, whether or not it exists. For a glob, at least all that it matches.
def matches(text) {
    if (!text || text.length() > 4000 || text.contains('\u0000')) {
        return []
    }
    def path = absolutePath(text)
    if (path.toFile().exists() || !text.find('[*?\\[]')) {
        return path.toFile().exists() || text.contains('/') ? [path] : []
    }
    def start = text.replaceFirst('(?s)[^/]*[*?\\[].*', '')
    def found = text.substring(start.length()).tokenize('/').inject([absolutePath(start)]) { folders, part -> folders.collectMany { folder -> children(folder, part) } }
    return found + [absolutePath(start + '*')]
}

def children(folder, glob) {
    if (glob == '**') {
        return [folder] + children(folder, '*').findAll { child -> child.isDirectory() && !child.isLink() && child != workflow.workDir }.collectMany { child -> children(child, glob) }
    }
    def pattern = '(?s)' + glob.split('[*?]|\\[.*\\]', -1).collect { literal -> java.util.regex.Pattern.quote(literal) }.join('.*')
    return (folder.toFile().list() ?: []).findAll { name -> name.matches(pattern) }.collect { name -> folder.resolve(name) }
}

// The path, and what it becomes as each symbolic link in it is followed.
def spellings(path) {
    spellingsWithin(path, 40).findAll { spelling -> spelling.parent }
}

def firstLink(path) {
    (0..<path.nameCount).collect { index -> path.root.resolve(path.subpath(0, index + 1)) }.find { start -> start.isLink() }
}

def spellingsWithin(path, hops) {
    def link = firstLink(path)
    if (!link || hops == 0) {
        return [path.normalize()]
    }
    def target = link.parent.resolve(java.nio.file.Files.readSymbolicLink(link))
    def followed = link == path ? target : target.resolve(path.subpath(link.nameCount, path.nameCount))
    return [path.normalize()] + spellingsWithin(followed, hops - 1)
}

def linksWithin(folder, depth) {
    def inside = depth > 0 && folder != workflow.workDir ? children(folder, '*') : []
    return inside.findAll { child -> child.isLink() } + inside.findAll { child -> child.isDirectory() }.collectMany { child -> linksWithin(child, depth - 1) }
}

// Mounting one of these would hide the image's own.
def isSystemFolder(path) {
    path.toString().matches('/|/(etc|var|run|dev|usr|usr/local|usr/share)|/(proc|sys|(usr/)?(s?bin|lib(64)?))(/.*)?')
}
