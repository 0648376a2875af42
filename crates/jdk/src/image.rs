//! Looks resources up in a jimage file, the JDK's `lib/modules`.
//!
//! The file is a header, the two tables of a perfect hash, the resources' attributes, a string
//! table and the contents. Integers have the machine's byte order, except in attributes.

use std::borrow::Cow;
use std::ffi::CStr;
use std::io::Read;

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 0x0001_0000;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;
const COMPRESSION_MAGIC: u32 = 0xCAFE_FAFA;
const COMPRESSION_HEADER_SIZE: usize = 29;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    #[error("it is not a jimage file for this machine")]
    NotAnImage,
    #[error("its jimage version is {major}.{minor}, and only 1.0 is supported")]
    Version { major: u32, minor: u32 },
    #[error("it is truncated or damaged")]
    Damaged,
    #[error("it uses the compression \"{0}\", which is not supported; link it with jlink --compress=zip-6")]
    Compression(String),
}

#[derive(Clone, Copy)]
pub struct Image {
    redirects: &'static [u8],
    attribute_offsets: &'static [u8],
    attributes: &'static [u8],
    strings: &'static [u8],
    contents: &'static [u8],
}

/// A resource's attributes. The four parts of its name are offsets into the string table.
#[derive(Default)]
struct Location {
    module: usize,
    parent: usize,
    base: usize,
    extension: usize,
    offset: usize,
    compressed_size: usize,
    size: usize,
}

impl Image {
    pub fn new(bytes: &'static [u8]) -> Result<Image, ImageError> {
        if word(bytes, 0) != Some(MAGIC) {
            return Err(ImageError::NotAnImage);
        }
        let version = word(bytes, 1).ok_or(ImageError::Damaged)?;
        if version != VERSION {
            return Err(ImageError::Version { major: version >> 16, minor: version & 0xFFFF });
        }
        let image = Image::split(bytes).ok_or(ImageError::Damaged)?;
        // jlink compresses all classes alike, so one class shows whether we can read them.
        if let Some(object) = image.locate_in_module(b"java.base", b"java/lang/Object.class") {
            image.content(&object)?;
        }
        Ok(image)
    }

    fn split(bytes: &'static [u8]) -> Option<Image> {
        let header = |index| word(bytes, index).map(|value| value as usize);
        let table_size = header(4)? * 4;
        let mut rest = bytes.get(HEADER_SIZE..)?;
        Some(Image {
            redirects: rest.split_off(..table_size)?,
            attribute_offsets: rest.split_off(..table_size)?,
            attributes: rest.split_off(..header(5)?)?,
            strings: rest.split_off(..header(6)?)?,
            contents: rest,
        })
    }

    /// The contents of a resource named like `java/lang/Object.class`.
    pub fn find(&self, module: &[u8], path: &[u8]) -> Option<Cow<'static, [u8]>> {
        self.content(&self.locate_in_module(module, path)?).ok()
    }

    /// The module that holds the classes of a package named like `java/lang`.
    pub fn module_of_package(&self, package_with_slashes: &[u8]) -> Option<&'static [u8]> {
        let dotted = package_with_slashes.iter().map(|&byte| if byte == b'/' { b'.' } else { byte });
        let location = self.locate(b"/packages/".iter().copied().chain(dotted))?;
        // A pair of words for each module: whether it has only subpackages there, and its name.
        let modules = self.content(&location).ok()?;
        let owner = modules.chunks_exact(8).find(|pair| word(pair, 0) == Some(0))?;
        self.string(word(owner, 1)? as usize)
    }

    fn locate_in_module(&self, module: &[u8], path: &[u8]) -> Option<Location> {
        self.locate([b"/", module, b"/", path].into_iter().flatten().copied())
    }

    fn locate(&self, name: impl Iterator<Item = u8> + Clone) -> Option<Location> {
        let slot = |seed| {
            let hash = name.clone().fold(seed, |hash: u32, byte| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte));
            ((hash & 0x7FFF_FFFF) as usize).checked_rem(self.redirects.len() / 4)
        };
        let index = match word(self.redirects, slot(HASH_PRIME)?)? as i32 {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot(seed as u32)?,
        };
        let location = self.location(word(self.attribute_offsets, index)? as usize)?;
        // A perfect hash sends absent names to some other name's slot.
        self.name_parts(&location)?.into_iter().flatten().copied().eq(name).then_some(location)
    }

    fn location(&self, offset: usize) -> Option<Location> {
        let mut stream = self.attributes.get(offset..)?;
        let mut location = Location::default();
        loop {
            let tag = *stream.split_off_first()?;
            let field = match tag >> 3 {
                0 => return Some(location),
                1 => &mut location.module,
                2 => &mut location.parent,
                3 => &mut location.base,
                4 => &mut location.extension,
                5 => &mut location.offset,
                6 => &mut location.compressed_size,
                7 => &mut location.size,
                _ => return None,
            };
            let digits = stream.split_off(..=usize::from(tag & 7))?;
            *field = digits.iter().fold(0, |value, &digit| value << 8 | usize::from(digit));
        }
    }

    /// The pieces of `/module/parent/base.extension`.
    fn name_parts(&self, location: &Location) -> Option<[&'static [u8]; 8]> {
        let (module, parent) = (self.string(location.module)?, self.string(location.parent)?);
        let (base, extension) = (self.string(location.base)?, self.string(location.extension)?);
        let mark = |part: &[u8], mark: &'static [u8]| if part.is_empty() { &[] } else { mark };
        let around_module = mark(module, b"/");
        Some([around_module, module, around_module, parent, mark(parent, b"/"), base, mark(extension, b"."), extension])
    }

    fn string(&self, offset: usize) -> Option<&'static [u8]> {
        Some(CStr::from_bytes_until_nul(self.strings.get(offset..)?).ok()?.to_bytes())
    }

    fn content(&self, location: &Location) -> Result<Cow<'static, [u8]>, ImageError> {
        let stored = |size| self.contents.get(location.offset..)?.get(..size);
        if location.compressed_size == 0 {
            return stored(location.size).map(Cow::Borrowed).ok_or(ImageError::Damaged);
        }
        // Each compression that was applied has put a header of its own in front.
        let mut bytes = Cow::Borrowed(stored(location.compressed_size).ok_or(ImageError::Damaged)?);
        while word(&bytes, 0) == Some(COMPRESSION_MAGIC) {
            bytes = Cow::Owned(self.decompress(&bytes)?);
        }
        Ok(bytes)
    }

    fn decompress(&self, bytes: &[u8]) -> Result<Vec<u8>, ImageError> {
        let method = word(bytes, 5).and_then(|name| self.string(name as usize)).ok_or(ImageError::Damaged)?;
        if method != b"zip" {
            return Err(ImageError::Compression(String::from_utf8_lossy(method).into_owned()));
        }
        let stream = bytes.get(COMPRESSION_HEADER_SIZE..).ok_or(ImageError::Damaged)?;
        let mut inflated = Vec::new();
        flate2::bufread::ZlibDecoder::new(stream).read_to_end(&mut inflated).map_err(|_| ImageError::Damaged)?;
        Ok(inflated)
    }
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    bytes.as_chunks().0.get(index).copied().map(u32::from_ne_bytes)
}
